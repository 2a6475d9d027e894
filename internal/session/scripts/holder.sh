#!/bin/bash
# The session's first process. Its stdin is tcb, so the session ends when tcb does, however that ends.
while read -r verb rest; do
	case $verb in
	signal) kill "-$rest" -1 ;;
	plan) printf '%s\n' "$rest" >/tcb/out/plan.json ;;
	esac
done
