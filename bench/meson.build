per_address = executable('per-address', 'per_address.c', dependencies: internals_dep)
