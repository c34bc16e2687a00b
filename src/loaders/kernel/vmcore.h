/* Reads a Linux kernel's dump, with no other file. */
#pragma once

#include "dump/dump.h"
#include "loaders/io/source.h"

/* Takes over the source, which must allow reads in any order. */
bool cw_read_vmcore(struct cw_dump *dump, struct cw_source *source, struct cw_error *error);
