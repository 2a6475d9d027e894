package engine

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/docker/docker/api/types/container"
	docker "github.com/docker/docker/client"
	"github.com/docker/docker/pkg/jsonmessage"

	"github.com/tcb-dev/tcb/images"
)

// Load stores the image of a docker archive, which names it by a tag. The engine checks each layer against the image's list.
func (e *Engine) Load(ctx context.Context, archive io.Reader, tag string) error {
	loaded, err := e.client.ImageLoad(ctx, archive, docker.ImageLoadWithQuiet(true))
	if err != nil {
		return err
	}
	defer loaded.Body.Close()
	var said strings.Builder
	if err := jsonmessage.DisplayJSONMessagesStream(loaded.Body, &said, 0, false, nil); err != nil {
		return err
	}
	// The containerd store keeps an image that it could not unpack, and only mentions it.
	if _, failure, found := strings.Cut(said.String(), "Error unpacking image"); found {
		return errors.Join(errors.New("the engine cannot unpack"+strings.TrimRight(failure, "\n")), e.Remove(context.WithoutCancel(ctx), tag))
	}
	// Podman loads a tag under localhost, but sets and finds tags under docker.io. An image must not have both.
	if info, _ := e.Info(); info.Podman && strings.Contains(said.String(), "localhost/"+tag) {
		if err := e.Tag(ctx, "localhost/"+tag, tag); err != nil {
			return err
		}
		return e.Remove(ctx, "localhost/"+tag)
	}
	return nil
}

// Save writes an image as a docker archive.
func (e *Engine) Save(ctx context.Context, name string, to io.Writer) error {
	archive, err := e.client.ImageSave(ctx, []string{name})
	if err != nil {
		return err
	}
	defer archive.Close()
	_, err = io.Copy(to, archive)
	return err
}

// ReadFiles gives a function a tar of the files that a container of an image would have. It runs nothing.
func (e *Engine) ReadFiles(ctx context.Context, name string, read func(io.Reader) error) error {
	e.removeOrphans(ctx)
	lasting := context.WithoutCancel(ctx)
	config := &container.Config{Image: name, Entrypoint: []string{"/none"}, NetworkDisabled: true, Labels: ownLabels()}
	created, err := e.client.ContainerCreate(lasting, config, &container.HostConfig{NetworkMode: "none"}, nil, nil, "")
	if err != nil {
		return err
	}
	defer func() {
		_ = e.client.ContainerRemove(lasting, created.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
	}()
	files, err := e.client.ContainerExport(ctx, created.ID)
	if err != nil {
		return err
	}
	defer files.Close()
	return read(files)
}

// Inside returns the digests of an image's layers, and its settings without tcb's label, as JSON.
func (e *Engine) Inside(ctx context.Context, name string) (layers []string, settings string, err error) {
	found, err := e.client.ImageInspect(ctx, name)
	if err != nil {
		return nil, "", err
	}
	if found.Config != nil {
		delete(found.Config.Labels, images.ManifestLabel)
	}
	text, err := json.Marshal(found.Config)
	return found.RootFS.Layers, string(text), err
}
