#!/bin/sh
# Install the packages in /tcb/files.
set -eu
dpkg --force-depends --unpack /tcb/files/*
dpkg --configure --pending
exec sh /tcb/scripts/tidy.sh
