-- Reaches the parser, closures, coroutines, metatables, errors and the collector.
local function counter(step, ...)
  local total, extra = 0, {...}
  return function() total = total + step + #extra; return total end
end
local words = setmetatable({}, {__index = function(_, key) return key .. "?" end, __mode = "v"})
for i = 1, 200 do
  words[#words + 1] = {("%d:%s"):format(i, words.missing):gsub("%d", "x"), counter(i, i)()}
  if i % 50 == 0 then goto skip end
  while i > 190 do break end
  ::skip::
end
local squares = coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i * i) end end)
repeat local square = squares() until square == 9
local sorted = {3, 1, 2}
table.sort(sorted, function(a, b) return a > b end)
for _, value in pairs(sorted) do assert(value and not pcall(error, debug.traceback())) end
assert(load(string.dump(counter)))
collectgarbage()
