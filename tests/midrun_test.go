//go:build engine && linux

package tests

import (
	"fmt"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// saveAfterReads runs tcb, and calls save as soon as a file has been read a number of times, by tcb or in its session.
// If the run reads the file less often, saveAfterReads calls save at the end and returns false.
func (r runner) saveAfterReads(path string, reads int, save func(), arguments ...string) bool {
	r.Helper()
	watcher, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	must(r.T, err)
	defer unix.Close(watcher)
	// The kernel merges equal events that follow each other, so opens are watched too, to keep the closes apart.
	_, err = unix.InotifyAddWatch(watcher, filepath.Join(r.dir, path), unix.IN_OPEN|unix.IN_CLOSE_NOWRITE)
	must(r.T, err)

	cmd := r.command(tcbPath, arguments...)
	must(r.T, cmd.Start())
	ended := make(chan struct{})
	go func() {
		// This run may see either content, or a half-written file, so its result says nothing.
		_ = cmd.Wait()
		close(ended)
	}()
	defer func() { <-ended }()
	defer save()

	for events := 0; events < 2*reads; {
		select {
		case <-ended:
			return false
		default:
		}
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(watcher), Events: unix.POLLIN}}, 20); ready > 0 {
			_, err := unix.Read(watcher, make([]byte, unix.SizeofInotifyEvent))
			must(r.T, err)
			events++
		}
	}
	return true
}

// TestSaveDuringCompile saves a source after the first read of a run, then after the second, and so on.
func TestSaveDuringCompile(t *testing.T) {
	t.Parallel()
	r := withPrintProject(t)
	// The header makes the compile last long enough for the save to fall within it.
	source := func(number int) string { return "#include <string>\n" + returning(fmt.Sprint(number)) }
	r.write("project/value.cpp", source(0))
	run := []string{"pass", "run", "project", "two.ll"}
	r.tcb(run...).want(0, "VALUE=0\n")
	for reads := 1; ; reads++ {
		r.write("project/value.cpp", source(100+reads))
		during := r.saveAfterReads("project/value.cpp", reads, func() { r.write("project/value.cpp", source(200+reads)) }, run...)
		r.tcb(run...).want(0, fmt.Sprintf("VALUE=%d\n", 200+reads))
		if !during {
			if reads == 1 {
				t.Fatal("no read of the source was seen")
			}
			return
		}
	}
}
