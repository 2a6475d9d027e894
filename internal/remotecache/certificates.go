package remotecache

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// certificateDirs lists where Docker, rootless Docker, Docker Desktop and Podman keep a registry's certificates.
func certificateDirs(host string) (dirs []string) {
	parents := []string{"/etc/docker", "/etc/containers", os.Getenv("DOCKER_CONFIG")}
	if home, err := os.UserHomeDir(); err == nil {
		config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
		parents = append(parents, filepath.Join(home, ".docker"), filepath.Join(config, "docker"), filepath.Join(config, "containers"))
	}
	for _, parent := range parents {
		if parent != "" {
			dirs = append(dirs, filepath.Join(parent, "certs.d", host))
		}
	}
	return dirs
}

// Certificates lists the files under certs.d that are used for a cache.
func (c *Cache) Certificates() []string {
	r, ok := c.place.(repository)
	if !ok {
		return nil
	}
	return certificateFiles(r.RegistryStr())
}

// certificateFiles lists each NAME.crt, which is an authority, and each NAME.cert, which with NAME.key is a client certificate.
func certificateFiles(host string) (files []string) {
	for _, dir := range certificateDirs(host) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if ext := filepath.Ext(path); (ext == ".crt" || ext == ".cert") && !slices.Contains(files, path) {
				files = append(files, path)
			}
		}
	}
	return files
}

// tlsConfig adds a host's certificates to the system's authorities.
func tlsConfig(host string) (*tls.Config, error) {
	config := &tls.Config{}
	for _, path := range certificateFiles(host) {
		// Files under /etc may be for root alone. The registry may not need them, and its refusal says so if it does.
		if err := addCertificate(config, path); err != nil && !os.IsPermission(err) {
			return nil, fmt.Errorf("cannot read the registry's certificate %s: %w", path, err)
		}
	}
	return config, nil
}

func addCertificate(config *tls.Config, path string) error {
	switch filepath.Ext(path) {
	case ".crt":
		text, err := os.ReadFile(path)
		if err == nil && config.RootCAs == nil {
			config.RootCAs, err = x509.SystemCertPool()
		}
		if err == nil && !config.RootCAs.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(text), "\ufeff"))) {
			err = fmt.Errorf("it is not in PEM format; convert it with: openssl x509 -inform der -in %s", filepath.Base(path))
		}
		return err
	case ".cert":
		pair, err := tls.LoadX509KeyPair(path, strings.TrimSuffix(path, ".cert")+".key")
		if err == nil {
			config.Certificates = append(config.Certificates, pair)
		}
		return err
	}
	return nil
}
