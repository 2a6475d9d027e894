package images

import "testing"

func TestManifestWithoutProductIsAnLLVM(t *testing.T) {
	m, err := ParseManifest(`{"format":1,"key":"10839b97e185aa","kind":"debug","arch":"amd64","llvm_version":"11.0.1"}`)
	if err != nil || m.ShortName() != "llvm-11-debug" || !Own("tcb-llvm:11-debug-10839b97e185", m) {
		t.Errorf("%+v, %v", m, err)
	}
}

func TestNDKName(t *testing.T) {
	for revision, want := range map[string]string{"28.2.13676358": "r28c", "29.0.14206865": "r29", "21.4.7075529": "r21e"} {
		if got := NDKName(revision); got != want {
			t.Errorf("%s is %s", revision, got)
		}
	}
}
