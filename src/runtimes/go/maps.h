#pragma once

#include "values/container.h"

bool cw_is_go_map(struct cw_type type);
bool cw_visit_go_map(struct cw_typed_value pointer, struct cw_item_visit *visit);
