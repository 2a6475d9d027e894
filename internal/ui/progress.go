package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// Modes are the values of --progress.
var Modes = []string{"auto", "tty", "plain", "quiet"}

const tickInterval, plainInterval = 250 * time.Millisecond, 10 * time.Second

// Display shows progress. On a terminal it redraws one live line; elsewhere it prints a line every few seconds.
type Display struct {
	// out is stream, or nothing in the mode "quiet".
	stream, out io.Writer
	live        bool

	mu     sync.Mutex
	active []*Step
	stop   chan struct{}
	// drawn says that the live line has text.
	drawn bool
}

// Step is one running part of the job.
type Step struct {
	display      *Display
	name, status string
	start, shown time.Time
}

func newDisplay(stream io.Writer) *Display {
	d := &Display{stream: stream}
	d.SetMode("auto")
	return d
}

// SetMode chooses one of Modes.
func (d *Display) SetMode(mode string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.out, d.live = d.stream, mode == "tty" || mode == "auto" && takesEscapes(d.stream)
	if mode == "quiet" {
		d.out = io.Discard
	}
}

// Wait shows a step that is usually short, until done is called. It is drawn only on the live line, so it adds nothing to a log.
func (d *Display) Wait(name string) (done func()) {
	if !d.live {
		return func() {}
	}
	return d.Start(name).Drop
}

// Print writes text to the stream in every mode, without mixing it into the live line.
func (d *Display) Print(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.clear()
	fmt.Fprint(d.stream, text)
}

// Start shows a step until End or Drop.
func (d *Display) Start(name string) *Step {
	d.mu.Lock()
	defer d.mu.Unlock()
	step := &Step{display: d, name: name, start: time.Now()}
	d.active = append(d.active, step)
	if len(d.active) == 1 {
		d.stop = make(chan struct{})
		go d.tick(d.stop)
	}
	return step
}

// Note prints a message on a line of its own, except in the mode "quiet".
func (d *Display) Note(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.clear()
	fmt.Fprintf(d.out, "tcb: "+format+"\n", args...)
}

// Status sets the text that is shown after the name of the step.
func (s *Step) Status(status string) {
	s.display.mu.Lock()
	defer s.display.mu.Unlock()
	s.status = status
}

// End reports the step as done.
func (s *Step) End() {
	s.Drop()
	s.display.Note("%s: done in %v", s.name, time.Since(s.start).Round(100*time.Millisecond))
}

// Drop takes the step off the display, and prints nothing.
func (s *Step) Drop() {
	d := s.display
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Contains(d.active, s) {
		return
	}
	d.active = slices.DeleteFunc(d.active, func(other *Step) bool { return other == s })
	if len(d.active) == 0 {
		close(d.stop)
		d.clear()
	}
}

func (s *Step) line() string {
	return strings.TrimSpace(fmt.Sprintf("%s [%v] %s", s.name, time.Since(s.start).Round(time.Second), s.status))
}

func (d *Display) clear() {
	if d.drawn {
		d.drawn = false
		fmt.Fprint(d.out, "\r\x1b[K")
	}
}

func (d *Display) tick(stop <-chan struct{}) {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
			d.draw()
		}
	}
}

func (d *Display) draw() {
	d.mu.Lock()
	defer d.mu.Unlock()
	var lines []string
	for _, step := range d.active {
		lines = append(lines, step.line())
		if !d.live && time.Since(step.start) > time.Second-tickInterval && time.Since(step.shown) > plainInterval {
			step.shown = time.Now()
			fmt.Fprintln(d.out, "tcb:", step.line())
		}
	}
	if d.live && len(lines) > 0 {
		d.drawn = true
		width, _, ok := size(d.stream)
		if !ok || width == 0 {
			width = 80
		}
		fmt.Fprintf(d.out, "\r\x1b[K%.*s", width-1, strings.Join(lines, " | "))
	}
}
