package apt

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/toolchains"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// packagesFile makes a Packages.gz from lines of the form "NAME VERSION; Field: value; ...".
func packagesFile(t *testing.T, lines ...string) []byte {
	t.Helper()
	var file bytes.Buffer
	text := gzip.NewWriter(&file)
	for _, line := range lines {
		fields := strings.Split(line, "; ")
		name, version, _ := strings.Cut(fields[0], " ")
		fmt.Fprintf(text, "Package: %s\nVersion: %s\nFilename: pool/main/x/%[1]s_%[3]s_all.deb\nSize: 1\nSHA256: %[4]x\n%[5]s\n\n",
			name, version, version[strings.Index(version, ":")+1:], sha256.Sum256([]byte(line)), strings.Join(fields[1:], "\n"))
	}
	must(t, text.Close())
	return file.Bytes()
}

func TestResolve(t *testing.T) {
	path := filepath.Join(t.TempDir(), "Packages.gz")
	must(t, os.WriteFile(path, packagesFile(t,
		"libc 1:2.1; Source: glibc", "libc-bin 1:2.1; Source: glibc (2.1); Depends: libc (= 1:2.1)", "mawk 1; Provides: awk", "gawk 1; Provides: awk, mawk-like",
		"plain 1; Depends: libc (>= 1:2.0), awk; Recommends: gawk", "newer 1; Depends: libc (= 1:2.1)",
		"first 1; Depends: absent | aa | bb", "either 1; Depends: aa | bb, needs-bb", "needs-bb 1; Pre-Depends: bb:any", "aa 1", "bb 1",
		"hen 1; Depends: egg", "egg 1; Depends: hen", "broken 1; Depends: aa (>= 2)",
		"api-user 1; Depends: api (>= 2)", "api-new 1; Provides: api (= 2)", "api-1 1; Provides: api (= 1)", "libplain2-dev 1",
	), 0o644))
	packages, err := readPackages(path)
	must(t, err)
	installed := []toolchains.File{{Name: "libc_2.0_all.deb"}, {Name: "libc-bin_2.0_all.deb"}, {Name: "mawk_1_all.deb"}}
	for names, want := range map[string]string{
		"plain": "plain", "mawk": "", "gawk": "gawk", "mawk-like": "gawk", "newer": "libc libc-bin newer", "first": "aa first", "bb first": "bb first",
		"either": "bb either needs-bb", "hen": "egg hen", "api-user": "api-new api-user",
		"broken":       "broken needs aa (>= 2), which Debian bookworm does not have",
		"awk":          "awk is a virtual package; name one that provides it: gawk, mawk",
		"libplain-dev": "there is no package libplain-dev; similar names are plain, libplain2-dev",
	} {
		files, err := resolve(index{packages: packages}, installed, strings.Fields(names))
		var got []string
		for _, file := range files {
			got = append(got, file.Package())
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
}

func newKey(t *testing.T) *openpgp.Entity {
	t.Helper()
	key, err := openpgp.NewEntity("archive", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	return key
}

// mirror is a Debian mirror with the package xxd, and on amd64 also multilib. Its index is signed with a key.
func mirror(t *testing.T, key *openpgp.Entity, codename string, date time.Time) fstest.MapFS {
	t.Helper()
	files := fstest.MapFS{}
	release := fmt.Sprintf("Codename: %s\nDate: %s\nSHA256:\n", codename, date.UTC().Format(time.RFC1123))
	for arch, lines := range map[string][]string{"amd64": {"xxd 2:9.0", "multilib 1"}, "arm64": {"xxd 2:9.0"}} {
		name, content := "main/binary-"+arch+"/Packages.gz", packagesFile(t, lines...)
		files["dists/bookworm/"+name] = &fstest.MapFile{Data: content}
		release += fmt.Sprintf(" %x %8d %s\n", sha256.Sum256(content), len(content), name)
	}
	var signed bytes.Buffer
	signer, err := clearsign.Encode(&signed, key.PrivateKey, nil)
	must(t, err)
	fmt.Fprint(signer, release)
	must(t, signer.Close())
	files["dists/bookworm/InRelease"] = &fstest.MapFile{Data: signed.Bytes()}
	return files
}

func archiveOf(t *testing.T, key *openpgp.Entity, mirrors ...fstest.MapFS) func() (Archive, error) {
	t.Helper()
	fetcher := &download.Fetcher{Cache: download.Cache{Dir: t.TempDir()}}
	archive := Archive{Keyring: openpgp.EntityList{key}, Fetch: func(ctx context.Context, f toolchains.File) (string, error) {
		return fetcher.Cache.Path(f.SHA256), fetcher.Fetch(ctx, download.Request{Name: f.Name, SHA256: f.SHA256, URLs: []string{f.URL}})
	}}
	for _, files := range mirrors {
		server := httptest.NewServer(http.FileServerFS(files))
		t.Cleanup(server.Close)
		archive.Roots = append(archive.Roots, server.URL)
	}
	return func() (Archive, error) { return archive, nil }
}

func pinnedDate(t *testing.T) time.Time {
	t.Helper()
	date, err := time.Parse(snapshotLayout, toolchains.BaseSnapshot())
	must(t, err)
	return date
}

func TestOnlyDebiansCurrentIndexIsUsed(t *testing.T) {
	key, date := newKey(t), pinnedDate(t)
	changed := func(name string, change func([]byte) []byte) fstest.MapFS {
		files := mirror(t, key, "bookworm", date)
		files["dists/bookworm/"+name].Data = change(files["dists/bookworm/"+name].Data)
		return files
	}
	for want, bad := range map[string]fstest.MapFS{
		"not signed by Debian: openpgp: signature made by unknown": mirror(t, newKey(t), "bookworm", date),
		"not signed by Debian: openpgp: invalid signature":         changed("InRelease", func(b []byte) []byte { return bytes.Replace(b, []byte("main"), []byte("mine"), 1) }),
		"its index is not signed\n":                                changed("InRelease", func([]byte) []byte { return []byte("Codename: bookworm\n") }),
		"wrong checksum":                                           changed("main/binary-amd64/Packages.gz", func([]byte) []byte { return packagesFile(t, "xxd 6") }),
		`that of "sid"`:                                            mirror(t, key, "sid", date),
		"older than tcb's own packages":                            mirror(t, key, "bookworm", date.AddDate(0, -2, 0)),
		"404":                                                      {},
	} {
		path := filepath.Join(t.TempDir(), LockName)
		if _, _, err := Pin(t.Context(), path, []string{"xxd"}, archiveOf(t, key, bad)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		pins, resolved, err := Pin(t.Context(), path, []string{"xxd"}, archiveOf(t, key, bad, mirror(t, key, "bookworm", date)))
		if err != nil || !resolved || pins.Packages["amd64"][0].Name != "xxd_9.0_all.deb" {
			t.Errorf("after a mirror that fails with %q: %+v, %v", want, pins, err)
		}
	}
}

func TestTheLockIsResolvedOnce(t *testing.T) {
	key, path := newKey(t), filepath.Join(t.TempDir(), LockName)
	online, offline := archiveOf(t, key, mirror(t, key, "bookworm", pinnedDate(t))), archiveOf(t, key)
	first, _, err := Pin(t.Context(), path, []string{"xxd"}, online)
	must(t, err)
	narrow, _, err := Pin(t.Context(), path, []string{"multilib"}, online)
	must(t, err)
	if _, err := toolchains.Resolve(toolchains.Request{Kind: toolchains.Debug, Arch: "arm64", Apt: narrow}); err == nil || len(narrow.Packages["amd64"]) != 1 {
		t.Errorf("multilib is for amd64 alone: %+v, %v", narrow, err)
	}
	written, err := os.ReadFile(path)
	must(t, err)
	text := string(written)
	for _, c := range []struct{ saved, wantError string }{
		{text, ""},
		{"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), ""},
		{text[:len(text)/2], "is damaged"},
		{strings.Replace(text, `"format": 1`, `"format": 2`, 1), "upgrade tcb"},
		{strings.Replace(text, `"sha256": "`, `"sha256": "../`, 1), "is damaged"},
		{strings.Replace(text, `"pool/`, `"pool/../../`, 1), "is damaged"},
		{strings.Replace(text, `"size"`, `"url": "http://127.0.0.1/x", "size"`, 1), "is damaged"},
		// Pins that were resolved against other base packages may not fit these.
		{strings.ReplaceAll(text, baseDigest(), "other"), "no mirror supplied"},
	} {
		must(t, os.WriteFile(path, []byte(c.saved), 0o644))
		again, resolved, err := Pin(t.Context(), path, []string{"xxd"}, offline)
		if c.wantError == "" && (err != nil || resolved || !slices.Equal(again.Packages["arm64"], first.Packages["arm64"])) {
			t.Errorf("got %+v, %v", again, err)
		}
		if kept, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(err), c.wantError) || string(kept) != c.saved {
			t.Errorf("want %q and an unchanged lock, got %v", c.wantError, err)
		}
	}
}
