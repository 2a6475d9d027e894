package session

import (
	"bufio"
	"context"
	"io"
	"os"

	"github.com/tcb-dev/tcb/images"
)

// Command runs one command in a session of its own, with the caller's streams.
func (h Host) Command(ctx context.Context, image images.Image, args []string) error {
	if OnTerminal() {
		s, err := h.Open(ctx, image)
		if err != nil {
			return err
		}
		defer s.Close()
		return s.Attach(ctx, args, true)
	}

	// Scripts run many short commands, so here the command starts with the container.
	ctx, signals, release, err := takeSignals(ctx)
	if err != nil {
		return err
	}
	defer release()
	s, err := h.open(ctx, image, nil, args)
	if err != nil {
		return err
	}
	go (&Foreground{session: s}).relay(ctx, signals)
	go s.feed(ctx)
	return status(s.container.Wait(os.Stdout, os.Stderr))
}

// feed passes stdin to the holder's command, through a process that is started only if there is any. The command need not read it all.
func (s *Session) feed(ctx context.Context) {
	stdin := bufio.NewReader(os.Stdin)
	if _, err := stdin.Peek(1); err == nil {
		const copyIn = `until [ -p "$1" ]; do sleep 0.01; done; trap '' INT QUIT; exec cat >"$1"`
		_ = s.Run(ctx, []string{"sh", "-c", copyIn, "sh", Scratch + "/stdin"}, stdin, io.Discard, io.Discard)
	}
	_ = s.container.Tell("eof")
}
