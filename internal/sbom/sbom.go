// Package sbom writes what went into an image as SPDX.
package sbom

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/package-url/packageurl-go"
	"github.com/spdx/tools-golang/json"
	"github.com/spdx/tools-golang/spdx"

	"github.com/tcb-dev/tcb/images"
)

const unknown = "NOASSERTION"

// firstDistro is the Debian release of every package in the manifests that do not name one.
const firstDistro = "bookworm"

// Write describes an image that was made at a time.
func Write(to io.Writer, image images.Image, created time.Time) error {
	m := image.Manifest
	root := spdx.DocElementID{ElementRefID: "image"}
	document := spdx.Document{
		SPDXVersion: spdx.Version, DataLicense: spdx.DataLicense, SPDXIdentifier: "DOCUMENT",
		DocumentName: m.ShortName(), DocumentNamespace: "urn:tcb:" + m.Key,
		CreationInfo:  &spdx.CreationInfo{Creators: []spdx.Creator{{CreatorType: "Tool", Creator: "tcb"}}, Created: created.UTC().Format(time.RFC3339)},
		Packages:      []*spdx.Package{{PackageName: m.ShortName(), PackageSPDXIdentifier: "image", PackageVersion: m.Key, PackageDownloadLocation: unknown, PrimaryPackagePurpose: "CONTAINER"}},
		Relationships: []*spdx.Relationship{{RefA: spdx.DocElementID{ElementRefID: "DOCUMENT"}, RefB: root, Relationship: spdx.RelationshipDescribes}},
	}
	for i, source := range m.Sources {
		p := &spdx.Package{
			PackageName: source.Name, PackageFileName: source.Name, PackageSPDXIdentifier: spdx.ElementID(fmt.Sprint("input-", i)),
			PackageDownloadLocation: unknown, PackageChecksums: []spdx.Checksum{{Algorithm: spdx.SHA256, Value: source.SHA256}},
			PackageVersion: m.LLVMVersion, PrimaryPackagePurpose: "ARCHIVE",
		}
		// A Debian package's file is NAME_VERSION_ARCHITECTURE.deb, where the version lacks its epoch.
		if stem, ok := strings.CutSuffix(source.Name, ".deb"); ok && strings.Count(stem, "_") == 2 {
			parts := strings.Split(stem, "_")
			p.PackageName, p.PackageVersion, p.PrimaryPackagePurpose = parts[0], cmp.Or(source.Version, parts[1]), "INSTALL"
			qualifiers := packageurl.Qualifiers{{Key: "arch", Value: parts[2]}, {Key: "distro", Value: cmp.Or(source.Distro, firstDistro)}}
			p.PackageExternalReferences = []*spdx.PackageExternalReference{{
				Category: spdx.CategoryPackageManager, RefType: spdx.PackageManagerPURL,
				Locator: packageurl.NewPackageURL(packageurl.TypeDebian, "debian", p.PackageName, p.PackageVersion, qualifiers, "").ToString(),
			}}
		}
		document.Packages = append(document.Packages, p)
		document.Relationships = append(document.Relationships,
			&spdx.Relationship{RefA: root, RefB: spdx.DocElementID{ElementRefID: p.PackageSPDXIdentifier}, Relationship: spdx.RelationshipGeneratedFrom})
	}
	return json.Write(document, to, json.Indent("  "))
}
