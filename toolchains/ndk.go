package toolchains

import (
	"cmp"
	"fmt"
	"strings"
)

// DefaultNDK is the NDK that is downloaded when none is named or installed.
const DefaultNDK = "r28c"

// NDKLicence is where the terms of a download are.
const NDKLicence = "https://developer.android.com/studio/terms"

// NDK is a release for Linux hosts. Its servers are the same in those for other hosts.
type NDK struct {
	Name, Revision string
	// Suffix ends the zip's name.
	Suffix string
	Size   int64
	SHA256 string
}

// NDKs are those that tcb can download.
var NDKs = []NDK{
	{"r21e", "21.4.7075529", "linux-x86_64", 1190670072, "ad7ce5467e18d40050dc51b8e7affc3e635c85bd8c59be62de32352328ed467e"},
	{"r23c", "23.2.8568313", "linux", 724733960, "6ce94604b77d28113ecd588d425363624a5228d9662450c48d2e4053f8039242"},
	{"r25c", "25.2.9519653", "linux", 531118193, "769ee342ea75f80619d985c2da990c48b3d8eaf45f48783a2d48870d04b46108"},
	{"r26d", "26.3.11579264", "linux", 668556491, "eefeafe7ccf177de7cc57158da585e7af119bb7504a63604ad719e4b2a328b54"},
	{"r27d", "27.3.13750724", "linux", 663956036, "601246087a682d1944e1e16dd85bc6e49560fe8b6d61255be2829178c8ed15d9"},
	{"r28c", "28.2.13676358", "linux", 722261334, "dfb20d396df28ca02a8c708314b814a4d961dc9074f9a161932746f815aa552f"},
	{"r29", "29.0.14206865", "linux", 783549481, "4abbbcdc842f3d4879206e9695d52709603e52dd68d3c1fff04b3b5e7a308ecf"},
}

func resolveServer(spec Spec, req Request) (Spec, error) {
	spec.Kind = FromNDK
	if spec.Archive != nil {
		return spec, nil
	}
	var names []string
	for _, ndk := range NDKs {
		if names = append(names, ndk.Name); strings.EqualFold(ndk.Name, cmp.Or(req.Version, DefaultNDK)) {
			zip := fmt.Sprintf("android-ndk-%s-%s.zip", ndk.Name, ndk.Suffix)
			spec.Archive = &File{Name: zip, Size: ndk.Size, SHA256: ndk.SHA256, URL: "https://dl.google.com/android/repository/" + zip}
			return spec, nil
		}
	}
	return Spec{}, fmt.Errorf("NDK %s is not installed, and tcb can download only %s; give its folder or zip with --ndk", req.Version, strings.Join(names, ", "))
}
