package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/volume"
)

// sessionLabel is on all of tcb's containers and volumes. Its value names the process that made them.
const sessionLabel = "dev.tcb.session"

// pidSpace names the place in which this process's id holds.
func pidSpace() string {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("%s %s ", host, namespace)
}

func ownLabels() map[string]string {
	return map[string]string{sessionLabel: pidSpace() + strconv.Itoa(os.Getpid())}
}

// removeOrphans removes the containers that a killed tcb never started, which the engine would keep. It returns their number.
func (e *Engine) removeOrphans(ctx context.Context) (removed int) {
	idle := filters.NewArgs(filters.Arg("label", sessionLabel), filters.Arg("status", "created"), filters.Arg("status", "exited"), filters.Arg("status", "dead"))
	list, _ := e.client.ContainerList(ctx, container.ListOptions{All: true, Filters: idle})
	for _, found := range list {
		owner, here := strings.CutPrefix(found.Labels[sessionLabel], pidSpace())
		if pid, err := strconv.Atoi(owner); here && err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) &&
			e.client.ContainerRemove(ctx, found.ID, container.RemoveOptions{}) == nil {
			removed++
		}
	}
	return removed
}

// awaitRemovals waits for the engine to remove the sessions that have just ended, which still hold their images.
func (e *Engine) awaitRemovals(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	list, _ := e.client.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", sessionLabel))})
	for _, found := range list {
		if found.State == container.StateExited || found.State == container.StateRemoving {
			removed, lost := e.client.ContainerWait(ctx, found.ID, container.WaitConditionRemoved)
			select {
			case <-removed:
			case <-lost:
			}
		}
	}
}

// PruneContainers removes sessions that are not running, also those of other machines.
func (e *Engine) PruneContainers(ctx context.Context) (int, error) {
	orphans := e.removeOrphans(ctx)
	report, err := e.client.ContainersPrune(ctx, filters.NewArgs(filters.Arg("label", sessionLabel), filters.Arg("until", "1h")))
	return orphans + len(report.ContainersDeleted), err
}

// PruneVolumes removes the caches that sessions keep in a remote engine, unless they are in use, and returns their names.
func (e *Engine) PruneVolumes(ctx context.Context) (names []string, err error) {
	list, err := e.client.VolumeList(ctx, volume.ListOptions{Filters: filters.NewArgs(filters.Arg("label", sessionLabel), filters.Arg("dangling", "true"))})
	for _, found := range list.Volumes {
		if e.client.VolumeRemove(ctx, found.Name, false) == nil {
			names = append(names, found.Name)
		}
	}
	return names, err
}
