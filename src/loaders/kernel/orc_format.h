/* Tells the versions of ORC apart, which neither BTF nor a backported release number does. */
#pragma once

#include "dump/kernel.h"

/* CW_ORC_UNKNOWN if the image has no table, or it fits none of them. */
enum cw_orc_format cw_detect_orc_format(struct cw_dump *dump, const struct cw_kernel_module *image);
