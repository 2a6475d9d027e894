# shellcheck shell=bash
PS1='($TCB_TOOLCHAIN) \w \$ '
