# shellcheck shell=sh disable=SC2154
program "$src/shim.s"
crash ./prog
