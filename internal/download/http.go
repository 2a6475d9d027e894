package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"
)

// UserAgent is sent with every request. Some mirrors refuse Go's default.
const UserAgent = "tcb (+https://github.com/tcb-dev/tcb)"

// resume makes one request for the bytes that a partial file lacks, and appends them.
func (f *Fetcher) resume(ctx context.Context, address, part string, stall time.Duration) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stall, func() { cancel(hostFault{error: fmt.Errorf("no data for %v", stall), kind: stalled}) })
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return errors.New("it is not an http or https address")
	}
	req.Header.Set("User-Agent", UserAgent)
	req.Header.Set("Accept-Encoding", "identity")
	have := size(part)
	if have > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", have))
	}
	resp, err := cmp.Or(f.Client, http.DefaultClient).Do(req)
	if err != nil {
		// The wrapper quotes the address, which may hold a token.
		return connectionFault(ctx, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	mode := os.O_APPEND
	switch {
	case resp.StatusCode == http.StatusRequestedRangeNotSatisfiable && have > 0:
		return nil
	case resp.StatusCode == http.StatusOK:
		mode, have = os.O_TRUNC, 0
	case resp.StatusCode != http.StatusPartialContent:
		return f.refusal(resp)
	}
	if have+resp.ContentLength > MaxSize {
		return fmt.Errorf("it is larger than the limit of %d GiB", MaxSize>>30)
	}
	file, err := os.OpenFile(part, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.MultiWriter(file, Counter(func(n int) {
		watchdog.Reset(stall)
		if f.Progress != nil {
			f.Progress(n)
		}
	})), io.LimitReader(resp.Body, MaxSize-have))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the connection was cut off after %d bytes", size(part))
	}
	if err != nil && !errors.As(err, new(*fs.PathError)) {
		err = connectionFault(ctx, err)
	}
	return cmp.Or(file.Close(), err)
}

func connectionFault(ctx context.Context, err error) hostFault {
	if fault, ok := errors.AsType[hostFault](context.Cause(ctx)); ok {
		return fault
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return hostFault{error: err, kind: untrusted}
	}
	return hostFault{error: err, kind: broken}
}

// refusal turns an answer that is not the file into an error, which is a hostFault if a later request may succeed.
func (f *Fetcher) refusal(resp *http.Response) error {
	err := fmt.Errorf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	switch {
	case resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusServiceUnavailable:
		after := resp.Header.Get("Retry-After")
		seconds, _ := strconv.ParseUint(after, 10, 16)
		pause := f.seconds(float64(seconds))
		if date, err := http.ParseTime(after); err == nil {
			pause = f.seconds(max(0, min(time.Until(date), time.Hour).Seconds()))
		}
		return hostFault{error: err, kind: busy, retryAfter: pause}
	case resp.StatusCode == http.StatusRequestTimeout || resp.StatusCode >= http.StatusInternalServerError:
		return hostFault{error: err, kind: broken}
	}
	return err
}

// Counter is a writer that only reports sizes.
type Counter func(int)

func (c Counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}

// Redact drops the parts of a URL that may hold credentials.
func Redact(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "the URL"
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}
