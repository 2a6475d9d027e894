package engine

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/connhelper"
	dockercontext "github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	docker "github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
)

// endpoint takes DOCKER_HOST, then DOCKER_CONTEXT, then the configured context, then the default socket.
func endpoint() (string, []docker.Opt, error) {
	host, security := os.Getenv(docker.EnvOverrideHost), docker.Opt(tlsFromEnv)
	if host == "" {
		host = docker.DefaultDockerHost
		name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.LoadDefaultConfigFile(io.Discard).CurrentContext, "default")
		if name != "default" {
			var err error
			if host, security, err = contextEndpoint(name); err != nil {
				return "", nil, fmt.Errorf("context %q: %w", name, err)
			}
		}
	}
	helper, err := connhelper.GetConnectionHelper(host)
	switch {
	case err != nil:
		return "", nil, err
	case helper != nil:
		direct := &http.Client{Transport: &http.Transport{DialContext: helper.Dialer}}
		return host, []docker.Opt{docker.WithHTTPClient(direct), docker.WithHost(helper.Host), docker.WithDialContext(helper.Dialer)}, nil
	case strings.HasPrefix(host, "unix://"):
		return host, []docker.Opt{docker.WithHost(host)}, nil
	}
	return host, []docker.Opt{security, docker.WithHost(host)}, nil
}

// tlsFromEnv reads the variables as the docker CLI does. The client library ignores DOCKER_TLS_VERIFY without DOCKER_CERT_PATH.
func tlsFromEnv(client *docker.Client) error {
	verify := os.Getenv(docker.EnvTLSVerify) != ""
	if !verify && os.Getenv("DOCKER_TLS") == "" {
		return nil
	}
	dir := cmp.Or(os.Getenv(docker.EnvOverrideCertPath), config.Dir())
	options := tlsconfig.Options{CAFile: filepath.Join(dir, "ca.pem"), InsecureSkipVerify: !verify, ExclusiveRootPools: true}
	if _, err := os.Stat(filepath.Join(dir, "cert.pem")); err == nil {
		options.CertFile, options.KeyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	}
	security, err := tlsconfig.Client(options)
	if err != nil {
		return err
	}
	return docker.WithHTTPClient(&http.Client{Transport: &http.Transport{TLSClientConfig: security}})(client)
}

func contextEndpoint(name string) (string, docker.Opt, error) {
	contexts := store.New(config.ContextStoreDir(), store.NewConfig(
		func() any { return &map[string]any{} },
		store.EndpointTypeGetter(dockercontext.DockerEndpoint, func() any { return &dockercontext.EndpointMeta{} }),
	))
	metadata, err := contexts.GetMetadata(name)
	if err != nil {
		return "", nil, err
	}
	meta, err := dockercontext.EndpointFromContext(metadata)
	if err != nil {
		return "", nil, err
	}
	endpoint, err := dockercontext.WithTLSData(contexts, name, meta)
	if err != nil {
		return "", nil, err
	}
	transport := &http.Transport{}
	if endpoint.TLSData != nil || meta.SkipTLSVerify {
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: meta.SkipTLSVerify}
	}
	if data := endpoint.TLSData; data != nil && data.CA != nil {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(data.CA)
	}
	if data := endpoint.TLSData; data != nil && data.Cert != nil {
		pair, err := tls.X509KeyPair(data.Cert, data.Key)
		if err != nil {
			return "", nil, err
		}
		transport.TLSClientConfig.Certificates = []tls.Certificate{pair}
	}
	return meta.Host, docker.WithHTTPClient(&http.Client{Transport: transport}), nil
}
