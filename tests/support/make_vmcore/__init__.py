"""Makes a stock Debian kernel crash under qemu, for scripts/make-vmcore."""
