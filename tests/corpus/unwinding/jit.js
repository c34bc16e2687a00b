// Aborts beneath JavaScript that has been compiled, by way of a native callback.
function inner(n) {
  if (n === 3000000) process.abort();
  return n & 1;
}
function outer() {
  let total = 0;
  for (let n = 0; ; n++) total += [n].map(inner)[0];
}
outer();
