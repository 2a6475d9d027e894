//go:build engine

package tests

import "testing"

func TestLit(t *testing.T) { passScripts(t, "lit", packaged(t, "14")) }
