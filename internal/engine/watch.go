package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/moby/buildkit/client"
	"github.com/opencontainers/go-digest"
)

// Observer follows the steps of a solve that really run.
type Observer interface {
	Started(step string)
	// Line gets a line of a step's output, and reports whether it was meant for the observer.
	Line(step, line string) bool
	Ended(step string, ran bool)
}

// StepError is a failed step, with the last lines of its output.
type StepError struct {
	Step, Output string
}

func (e *StepError) Error() string { return fmt.Sprintf("cannot %s: %s", e.Step, e.Output) }

const keptLines = 40

type stepState struct {
	name, partial, err string
	lines              []string
	running            bool
}

// watch reads statuses to their end, and returns the first step that failed by itself.
func watch(statuses <-chan *client.SolveStatus, observer Observer) *StepError {
	steps := map[digest.Digest]*stepState{}
	var failed *stepState
	for status := range statuses {
		for _, vertex := range status.Vertexes {
			step := cmp.Or(steps[vertex.Digest], &stepState{name: vertex.Name})
			steps[vertex.Digest] = step
			switch running := vertex.Started != nil && vertex.Completed == nil; {
			case running && !step.running:
				observer.Started(step.name)
			case !running && step.running:
				observer.Ended(step.name, !vertex.Cached && vertex.Error == "")
			}
			step.running = vertex.Started != nil && vertex.Completed == nil
			if failed == nil && vertex.Error != "" && !strings.Contains(vertex.Error, "context canceled") {
				failed, step.err = step, vertex.Error
			}
		}
		for _, log := range status.Logs {
			if step := steps[log.Vertex]; step != nil {
				step.read(string(log.Data), observer)
			}
		}
	}
	for _, step := range steps {
		if step.running {
			observer.Ended(step.name, false)
		}
	}
	if failed == nil {
		return nil
	}
	return &StepError{Step: failed.name, Output: cmp.Or(strings.TrimSpace(strings.Join(append(failed.lines, failed.partial), "\n")), failed.err)}
}

func (s *stepState) read(text string, observer Observer) {
	lines := strings.Split(s.partial+text, "\n")
	s.partial = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		if !observer.Line(s.name, line) {
			s.lines = append(s.lines[max(0, len(s.lines)-keptLines):], line)
		}
	}
}
