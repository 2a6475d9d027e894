#!/bin/sh
# Install the user's packages in /tcb/files, whole, over a finished image.
set -eu
dpkg --force-depends --unpack /tcb/files/*
dpkg --force-depends --configure --pending
sh /tcb/scripts/tidy.sh
exec python3 -B /tcb/scripts/content.py
