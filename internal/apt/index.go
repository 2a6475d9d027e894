// Package apt pins the Debian packages that a user adds to a toolchain. It reads Debian's signed index itself, so it works on any host.
package apt

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"regexp"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"pault.ag/go/debian/control"
	"pault.ag/go/debian/deb"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/toolchains"
)

const (
	maxReleaseSize = 4 << 20
	releaseTimeout = 20 * time.Second
	snapshotLayout = "20060102T150405Z"
)

// Archive is where Debian's indexes come from.
type Archive struct {
	// Roots are the URLs of the mirrors, best first.
	Roots []string
	// Keyring holds the keys that may sign an index.
	Keyring openpgp.KeyRing
	// Fetch downloads and verifies a file, and returns its path.
	Fetch func(context.Context, toolchains.File) (string, error)
}

// ReadKeyring takes the keys out of toolchains.KeyringPackage.
func ReadKeyring(file string) (openpgp.EntityList, error) {
	archive, closeArchive, err := deb.LoadFile(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = closeArchive() }()
	for {
		header, err := archive.Data.Next()
		if err != nil {
			return nil, fmt.Errorf("no keyring in %s: %w", file, err)
		}
		if path.Base(header.Name) == "debian-archive-keyring.gpg" {
			return openpgp.ReadKeyRing(archive.Data)
		}
	}
}

// index is the list of the base suite's packages for one architecture.
type index struct {
	packages map[string]control.Paragraph
	// snapshot is a time at which the snapshot service had these packages.
	snapshot string
}

// indexes reads the indexes from the first mirror that has them with a good signature.
func (a Archive) indexes(ctx context.Context) (map[string]index, error) {
	var failures string
	for _, root := range a.Roots {
		found, err := a.indexesAt(ctx, root+"/dists/"+toolchains.BaseSuite)
		if err == nil || ctx.Err() != nil {
			return found, err
		}
		failures += fmt.Sprintf("\n  %s: %v", download.Redact(root), err)
	}
	return nil, fmt.Errorf("no mirror supplied the index of Debian %s%s\nCheck the network and https_proxy, or name a Debian mirror with TCB_DEBIAN_MIRROR",
		toolchains.BaseSuite, failures)
}

func (a Archive) indexesAt(ctx context.Context, suite string) (map[string]index, error) {
	release, err := a.release(ctx, suite+"/InRelease")
	if err != nil {
		return nil, err
	}
	// A good signature does not show that this is the suite, or the age, that was asked for.
	if name := release.Values["Codename"]; name != toolchains.BaseSuite {
		return nil, fmt.Errorf("its index is that of %q", name)
	}
	date, err := time.Parse(time.RFC1123, release.Values["Date"])
	if err != nil {
		return nil, err
	}
	// The snapshot service imports several times a day.
	snapshot := date.Add(24 * time.Hour).UTC().Format(snapshotLayout)
	if snapshot < toolchains.BaseSnapshot() {
		return nil, fmt.Errorf("its index of %s is older than tcb's own packages", date.Format(time.DateOnly))
	}
	found := map[string]index{}
	for arch := range toolchains.Architectures {
		name := "main/binary-" + arch + "/Packages.gz"
		sum := regexp.MustCompile(`(?m)^\s*([0-9a-f]{64}) +\d+ ` + regexp.QuoteMeta(name) + `$`).FindStringSubmatch(release.Values["SHA256"])
		if sum == nil {
			return nil, fmt.Errorf("its index lacks %s", name)
		}
		file, err := a.Fetch(ctx, toolchains.File{Name: name, SHA256: sum[1], URL: suite + "/" + name})
		if err != nil {
			return nil, err
		}
		packages, err := readPackages(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		found[arch] = index{packages, snapshot}
	}
	return found, nil
}

// release returns the signed part of an InRelease file.
func (a Archive) release(ctx context.Context, url string) (*control.Paragraph, error) {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, errors.New("it is not an http or https address")
	}
	request.Header.Set("User-Agent", download.UserAgent)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		// The wrapper quotes the address, which may hold a token.
		return nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReleaseSize))
	if err != nil {
		return nil, err
	}
	signed, _ := clearsign.Decode(text)
	if signed == nil {
		return nil, errors.New("its index is not signed")
	}
	if _, err := signed.VerifySignature(a.Keyring, nil); err != nil {
		return nil, fmt.Errorf("its index is not signed by Debian: %w", err)
	}
	paragraphs, err := control.NewParagraphReader(bytes.NewReader(signed.Plaintext), nil)
	if err != nil {
		return nil, err
	}
	return paragraphs.Next()
}

// readPackages reads a Packages.gz. It lists the versions of a package in rising order, so the newest is kept.
func readPackages(name string) (map[string]control.Paragraph, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	paragraphs, err := control.NewParagraphReader(text, nil)
	if err != nil {
		return nil, err
	}
	all, err := paragraphs.All()
	packages := map[string]control.Paragraph{}
	for _, paragraph := range all {
		packages[paragraph.Values["Package"]] = paragraph
	}
	return packages, err
}
