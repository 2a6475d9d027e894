package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/api/types/versions"
)

// Info is what tcb needs to know of an engine.
type Info struct {
	Version, Arch string
	// Podman serves Docker's API, but has no BuildKit.
	Podman bool
	// Snap is Docker from Ubuntu's snap.
	Snap bool
	// Desktop is Docker Desktop, and WSL says that it runs on Windows.
	Desktop, WSL bool
	Rootless     bool
	// AppArmor says that the engine confines containers with AppArmor.
	AppArmor bool
	// StackedAppArmor says that a container's processes get the label docker-default//&unconfined.
	// The profile's rules do not match that label, so the processes may not signal each other.
	StackedAppArmor bool
}

func (e *Engine) info(ctx context.Context) (Info, error) {
	answer, err := e.client.Info(ctx)
	if err != nil {
		return Info{}, e.unanswered(err)
	}
	info := describeEngine(answer)
	// Asking for the version is slow, and every Docker that gets this far is 20.10 or newer.
	if versions.LessThan(info.Version, "20") {
		version, err := e.client.ServerVersion(ctx)
		if err != nil {
			return Info{}, e.unanswered(err)
		}
		info.Podman = slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool { return strings.HasPrefix(c.Name, "Podman") })
	}
	if info.Podman && !info.Rootless {
		if info.Rootless, err = e.podmanIsRootless(ctx); err != nil {
			return Info{}, e.unanswered(err)
		}
	}
	return info, nil
}

func describeEngine(answer system.Info) Info {
	info := Info{
		Version:  answer.ServerVersion,
		Arch:     cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[answer.Architecture], answer.Architecture),
		Snap:     strings.HasPrefix(answer.DockerRootDir, "/var/snap/docker/") || strings.HasPrefix(answer.OperatingSystem, "Ubuntu Core"),
		Desktop:  strings.HasPrefix(answer.OperatingSystem, "Docker Desktop"),
		WSL:      strings.Contains(strings.ToLower(answer.KernelVersion), "microsoft"),
		Rootless: slices.Contains(answer.SecurityOptions, "name=rootless"),
		AppArmor: slices.ContainsFunc(answer.SecurityOptions, func(option string) bool { return strings.HasPrefix(option, "name=apparmor") }),
	}
	info.StackedAppArmor = info.AppArmor && !info.Snap && strings.HasPrefix(answer.OperatingSystem, "Ubuntu") && !versions.LessThan(answer.OSVersion, "26.04")
	return info
}

// Name is the engine's product.
func (i Info) Name() string {
	switch {
	case i.Podman:
		return "Podman"
	case i.Desktop:
		return "Docker Desktop"
	}
	return "Docker"
}

// callerIsRoot reports whether the caller's files belong to root in a container. On Windows, Docker Desktop keeps their owners.
func (i Info) callerIsRoot() bool { return i.Rootless || i.Desktop && !i.WSL }

// Trait is something about an engine that changes how tcb uses it.
type Trait struct{ Name, Effect string }

// Traits lists the engine's traits, for the user.
func (i Info) Traits() (traits []Trait) {
	add := func(has bool, name, effect string) {
		if has {
			traits = append(traits, Trait{name, effect})
		}
	}
	add(i.Podman, "podman", "sessions and pulls work; a build needs --builder")
	add(i.Rootless, "rootless", "sessions run as the container's root, which is you")
	add(i.Desktop && !i.WSL, "docker desktop", "sessions run as the container's root, which owns your shared files; the project and tcb's cache must be in shared folders")
	add(i.Desktop && i.WSL, "docker desktop", "sessions run as you; keep the project in the WSL distribution")
	add(i.Snap, "snap", "the snap cannot start a container with no-new-privileges, so each session sets that flag itself")
	add(i.AppArmor && !i.StackedAppArmor, "apparmor", "sessions run under the engine's profile")
	add(i.StackedAppArmor, "apparmor", "sessions run without the engine's profile, which on this Ubuntu stops a debugger from signalling its program")
	return traits
}
