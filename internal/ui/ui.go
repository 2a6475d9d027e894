// Package ui holds a command's streams and its one progress display. They are passed down, so no other package
// touches the process's own streams.
package ui

import (
	"encoding/json"
	"io"
	"os"

	"golang.org/x/term"
)

// UI is how a command talks to whoever started it. Results go to Out; progress and messages go to Err.
type UI struct {
	// In is nil if the command has no input, as in an editor.
	In       *os.File
	Out, Err io.Writer
	*Display
}

// New returns a UI on the given streams, with the progress mode "auto".
func New(in *os.File, out, err io.Writer) *UI {
	return &UI{In: in, Out: out, Err: err, Display: newDisplay(err)}
}

// InputIsTerminal reports whether In is a terminal.
func (u *UI) InputIsTerminal() bool { return u.In != nil && isTerminal(u.In) }

// OnTerminal reports whether all three streams are a terminal.
func (u *UI) OnTerminal() bool {
	return u.InputIsTerminal() && isTerminal(u.Out) && isTerminal(u.Err)
}

// Colour reports whether messages on Err may use colour.
func (u *UI) Colour() bool { return takesEscapes(u.Err) && os.Getenv("NO_COLOR") == "" }

// Size returns the size of the terminal on Out.
func (u *UI) Size() (width, height int, ok bool) { return size(u.Out) }

func isTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func takesEscapes(stream io.Writer) bool { return isTerminal(stream) && os.Getenv("TERM") != "dumb" }

func size(stream io.Writer) (width, height int, ok bool) {
	file, isFile := stream.(*os.File)
	if !isFile {
		return 0, 0, false
	}
	width, height, err := term.GetSize(int(file.Fd()))
	return width, height, err == nil
}

// JSON writes a result to Out.
func (u *UI) JSON(value any) error {
	encoder := json.NewEncoder(u.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
