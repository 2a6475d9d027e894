package ndk

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t *testing.T, dir, serverDir, properties string) string {
	t.Helper()
	server := filepath.Join(dir, "toolchains/llvm/prebuilt", serverDir, "lib/linux/aarch64/lldb-server")
	if err := os.MkdirAll(filepath.Dir(server), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{server: "server", dir + "/source.properties": properties} {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestEveryLayoutPacksAlike(t *testing.T) {
	var first []byte
	parent := t.TempDir()
	write(t, parent+"/android-ndk-r25c", "linux-x86_64/lib64/clang/14.0.7", "Pkg.Revision = 25.2.9519653")
	for _, dir := range []string{
		parent,
		write(t, t.TempDir(), "linux-x86_64/lib/clang/14.0.7", "Pkg.Desc = Android NDK\nPkg.Revision = 25.2.9519653\n"),
		write(t, t.TempDir(), "darwin-x86_64/lib64/clang/14.0.7", "\ufeffPkg.Revision=25.2.9519653\r\n\r\n"),
	} {
		var packed bytes.Buffer
		if err := Packer(dir)(&packed); err != nil {
			t.Fatal(err)
		}
		if first == nil {
			first = packed.Bytes()
		}
		if !bytes.Equal(first, packed.Bytes()) {
			t.Errorf("%s packs differently", dir)
		}
	}
	if err := Extract(parent, t.TempDir()); err == nil || !strings.Contains(err.Error(), "aarch64 lldb-server: not an ELF file") {
		t.Error(err)
	}
}

func TestLocate(t *testing.T) {
	sdk := t.TempDir()
	for _, revision := range []string{"9.0.1", "28.2.13676358", "27.3.13750724"} {
		write(t, sdk+"/ndk/"+revision, "linux-x86_64/lib/clang/19", "Pkg.Revision = "+revision)
	}
	own := write(t, t.TempDir(), "linux-x86_64/lib/clang/17", "Pkg.Revision = 26.3.11579264")
	for _, c := range []struct{ variable, dir, value, want string }{
		{"ANDROID_HOME", sdk, "", sdk + "/ndk/28.2.13676358"},
		{"ANDROID_SDK_ROOT", sdk, "R27D", sdk + "/ndk/27.3.13750724"},
		{"ANDROID_NDK_HOME", own, "", own},
		{"ANDROID_NDK_ROOT", own, "r26d", own},
		{"ANDROID_NDK_ROOT", own, "r28c", ""},
		{"ANDROID_NDK_ROOT", own, "some.zip", "some.zip"},
	} {
		for _, name := range []string{"ANDROID_HOME", "ANDROID_SDK_ROOT", "ANDROID_NDK_HOME", "ANDROID_NDK_ROOT"} {
			t.Setenv(name, "")
		}
		t.Setenv(c.variable, c.dir)
		if got := Locate(c.value); got != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}

func TestZipStaysInItsFolder(t *testing.T) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	const servers = "toolchains/llvm/prebuilt/host/lib/clang/19/lib/linux/"
	for _, name := range []string{"source.properties", servers + "arm/lldb-server", servers + "../lldb-server", "../escaped", "/escaped"} {
		entry, _ := archive.Create(name)
		_, _ = entry.Write([]byte("Pkg.Revision = 28.0.1"))
	}
	parent := t.TempDir()
	if err := errors.Join(archive.Close(), os.WriteFile(parent+"/ndk.zip", packed.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
	_ = Extract(parent+"/ndk.zip", parent+"/deep/out")
	var files []string
	_ = filepath.WalkDir(parent, func(name string, entry os.DirEntry, _ error) error {
		if !entry.IsDir() && name != parent+"/ndk.zip" {
			files = append(files, strings.TrimPrefix(name, parent))
		}
		return nil
	})
	if len(files) != 1 || !strings.HasPrefix(files[0], "/deep/out/") || !strings.HasSuffix(files[0], "/arm/lldb-server") {
		t.Errorf("written: %q", files)
	}
}
