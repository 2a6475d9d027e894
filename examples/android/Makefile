# For the stand-in device, set DEVICE_CC=gcc.
DEVICE_CC ?= $(wildcard $(ANDROID_NDK_HOME)/toolchains/llvm/prebuilt/*/bin/aarch64-linux-android24-clang)

build/primes: primes.c
	$(if $(DEVICE_CC),,$(error set ANDROID_NDK_HOME to an NDK, or DEVICE_CC to a compiler))
	mkdir -p build
	$(DEVICE_CC) -g -O0 -Wl,--build-id $< -o $@
