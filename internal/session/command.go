package session

import "context"

// Command runs one command in a session of its own, with the caller's streams. Files that its arguments name are the spec's Named files.
func (h Host) Command(ctx context.Context, spec Spec, args []string) (err error) {
	spec.Name(NamedFiles(spec.Dir, args[1:]), append([]string{spec.Root}, spec.Reads...))
	s, err := h.Open(ctx, spec)
	if err != nil {
		return err
	}
	s.brief = true
	defer s.CloseInto(&err)
	return s.Attach(ctx, args)
}

// Attach runs a command with the caller's streams and signals.
func (s *Session) Attach(ctx context.Context, args []string) error {
	streams := s.Host.UI
	if streams.OnTerminal() {
		foreground, err := s.Start(ctx, args, true)
		if err != nil {
			return err
		}
		return foreground.Wait(ctx)
	}
	ctx, signals, release, err := takeSignals(ctx)
	if err != nil {
		return err
	}
	defer release()
	go (&Foreground{session: s}).relay(ctx, signals)
	return s.Call(ctx, Command{Args: launch(args), Stdin: streams.In, Stdout: streams.Out, Stderr: streams.Err})
}
