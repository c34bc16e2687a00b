/* The standard containers whose elements lie in linked nodes: lists, trees and hash tables. */
#pragma once

#include "values/container.h"

bool cw_visit_cxx_nodes(struct cw_typed_value container, struct cw_item_visit *visit);
bool cw_visit_cxx_map(struct cw_typed_value map, struct cw_item_visit *visit);
