-- Commits those updates to one partition whose rows still have their stamps, and returns the places of the others.
-- KEYS are its rows, log and bounds. ARGV is the new stamp, then for each update: the row's key, its stamp as
-- it was read or '', its change or '', its number of cells, and each cell's field and value.
local rows, log, bounds, stamp = KEYS[1], KEYS[2], KEYS[3], ARGV[1]
local offset = tonumber(redis.call('HGET', bounds, 'end') or '0')
local refused, cells, removed, changes = {}, {}, {}, {}

local function add(list, first, second)
  list[#list + 1] = first
  list[#list + 1] = second
end

-- Lua passes only a few thousand arguments at once.
local function call(command, hash, list, answers)
  for from = 1, #list, 1000 do
    local answer = redis.call(command, hash, unpack(list, from, math.min(from + 999, #list)))
    for i = 1, answers and #answer or 0 do answers[from + i - 1] = answer[i] end
  end
end

local starts, keys, stamps = {2}, {}, {}
while starts[#starts] <= #ARGV do
  local at = starts[#starts]
  add(keys, ARGV[at])
  add(starts, at + 4 + 2 * tonumber(ARGV[at + 3]))
end
call('HMGET', rows, keys, stamps)

for place, key in ipairs(keys) do
  local at, last = starts[place], starts[place + 1] - 1
  local read, change, current = ARGV[at + 1], ARGV[at + 2], stamps[place] or ''
  if current == read then
    add(cells, key, stamp)
    for i = at + 4, last, 2 do
      if ARGV[i + 1] == '' then add(removed, ARGV[i]) else add(cells, ARGV[i], ARGV[i + 1]) end
    end
    if change ~= '' then
      add(changes, string.format('%016x', offset), change)
      offset = offset + 1
    end
  elseif current ~= stamp then -- Or else the client lost the answer to this very write, and sent it again.
    add(refused, place - 1)
  end
end

call('HSET', rows, cells)
call('HDEL', rows, removed)
call('HSET', log, changes)
if #changes > 0 then redis.call('HSET', bounds, 'end', string.format('%d', offset)) end
return refused
