package download

import (
	"net/url"
	"sync"
	"time"
)

// hostFault is a failure that says nothing about whether the host has the file.
type hostFault struct {
	error
	kind faultKind
	// retryAfter is the pause that a busy host asked for.
	retryAfter time.Duration
}

type faultKind int

const (
	// broken is a failure of DNS, the connection or the TLS handshake, or a server error.
	broken faultKind = iota
	busy
	stalled
	untrusted
)

// maxFailures is how often in a row a host may fail in each way. The pause starts at half a second and doubles up to a minute,
// so a broken host gets 7.5 seconds and a busy one about 4 minutes.
var maxFailures = map[faultKind]int{broken: 5, busy: 11, stalled: 2, untrusted: 1}

// maxRetryAfter is the most seconds in all that tcb waits because a host asks it to.
const maxRetryAfter = 300

// hostState describes a host's failures since its last proper answer.
type hostState struct {
	err                 error
	failures            map[faultKind]int
	asked               time.Duration
	failedAt, notBefore time.Time
	givenUp             bool
}

type hosts struct {
	mu     sync.Mutex
	states map[string]hostState
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

// next returns the first address whose host needs no pause, or else the one whose pause ends first.
func (h *hosts) next(addresses []string) (index int, state hostState) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, address := range addresses {
		candidate := h.states[hostOf(address)]
		if candidate.givenUp || !candidate.notBefore.After(time.Now()) {
			return i, candidate
		}
		if i == 0 || candidate.notBefore.Before(state.notBefore) {
			index, state = i, candidate
		}
	}
	return index, state
}

func (h *hosts) answered(address string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.states, hostOf(address))
}

// failed records the failure of a request that began at started.
func (h *hosts) failed(address string, fault hostFault, started time.Time, second time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	state := h.states[hostOf(address)]
	if started.Before(state.failedAt) {
		// Requests that were in flight together count as one failure.
		return
	}
	if state.failures == nil {
		state.failures = map[faultKind]int{}
	}
	state.failures[fault.kind]++
	state.asked += fault.retryAfter
	pause := max(min(second/4<<state.failures[fault.kind], 60*second), fault.retryAfter)
	if fault.kind == stalled {
		// Finding out whether it still stalls is slow, so let the other hosts do the work first.
		pause = 15 * second
	}
	state.err, state.failedAt, state.notBefore = fault, time.Now(), time.Now().Add(pause)
	state.givenUp = state.failures[fault.kind] >= maxFailures[fault.kind] || state.asked > maxRetryAfter*second
	if h.states == nil {
		h.states = map[string]hostState{}
	}
	h.states[hostOf(address)] = state
}
