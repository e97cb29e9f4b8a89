#!lua flags=no-writes
-- Answers many questions from one instant. Each is: kind, ranking, game, how many arguments, the arguments.
-- Returns the log position, then each answer, or nil for a ranking that is not whole.

local answers = {}

local function fields_of(name, players)
  return #players > 0 and call('HMGET', name, unpack(players)) or {}
end

local function shown(ranking, keys)
  local players = {}
  for n = 1, #keys do players[n] = player_of(keys[n]) end
  return fields_of(PREFIX .. 'profiles', players), ranking.has_meta and fields_of(ranking.prefix .. 'meta', players)
end

local function key_of(ranking, player)
  local rest = call('HGET', bucket_name(ranking, bucket_of(player, ranking.buckets)), player)
  return rest and rest .. player
end

local function count_before(ranking, key)
  return call('ZLEXCOUNT', ranking.keys, '-', '(' .. key)
end

-- A player comes as a digest, or as a number. Nil if only SQL can tell whether the digests have numbers.
local function numbers_of(players)
  if #players[1] == PLAYER_BYTES then return players end
  local numbers = fields_of(PREFIX .. 'numbers', players)
  for n = 1, roster == 'whole' and 0 or #numbers do
    if not numbers[n] then return nil end
  end
  return numbers
end

-- The keys from `back` before a place to `forward` from it. With `tie_bytes` 0 they come bare.
local function window(ranking, place, from, own_key)
  local back, forward, tie_bytes = tonumber(ARGV[from + 1]), tonumber(ARGV[from + 2]), tonumber(ARGV[from + 3])
  local start = math.min(math.max(place - back, 0), ranking.total)
  local keys = {own_key}
  if not own_key or back + forward > 1 then
    keys = call('ZRANGE', ranking.keys, start, math.min(place + forward - 1, ranking.total))
  end
  local answer = {ranking.total, ranking.version, place - start, start, start, keys}
  if tie_bytes > 0 then
    if start > 0 and keys[1] and tie_bytes < #keys[1] then
      answer[5] = count_before(ranking, sub(keys[1], 1, tie_bytes))
    end
    answer[7], answer[8] = shown(ranking, keys)
  end
  return answer
end

function answers.summary(ranking)
  return {ranking.total, ranking.version}
end

function answers.counts(ranking, from, to)
  local counts = {}
  for n = from, to do
    -- A member's rank costs no search.
    counts[#counts + 1] = call('ZRANK', ranking.keys, ARGV[n]) or count_before(ranking, ARGV[n])
  end
  return counts
end

function answers.at_place(ranking, from)
  return window(ranking, math.min(tonumber(ARGV[from]), ranking.total), from)
end

function answers.at_key(ranking, from)
  return window(ranking, count_before(ranking, ARGV[from]), from)
end

function answers.at_player(ranking, from)
  local numbers = numbers_of({ARGV[from]})
  if not numbers then return 'unknown' end
  local key = numbers[1] and key_of(ranking, numbers[1])
  return key and window(ranking, call('ZRANK', ranking.keys, key), from, key) or {}
end

function answers.among(ranking, from)
  local packed, width, players = ARGV[from], tonumber(ARGV[from + 1]), {}
  for n = 1, #packed / width do players[n] = sub(packed, (n - 1) * width + 1, n * width) end
  local numbers, keys = numbers_of(players), {}
  if not numbers then return 'unknown' end
  for n = 1, #numbers do
    keys[#keys + 1] = numbers[n] and key_of(ranking, numbers[n]) or nil
  end
  return {keys, shown(ranking, keys)}
end

local function opened(id, game)
  local ranking = current(id)
  if not (ranking and ranking.version) then return false end
  ranking.keys = ranking.prefix .. 'keys'
  ranking.total = call('ZCARD', ranking.keys)
  ranking.has_meta = call('EXISTS', ranking.prefix .. 'meta') == 1
  ranking.version = math.max(ranking.version, tonumber(call('HGET', PREFIX .. 'renamed', game) or 0))
  return ranking
end

local reply, rankings, at = {seq}, {}, 1
while ARGV[at] do
  local id, last = ARGV[at + 1], at + 3 + ARGV[at + 3]
  if rankings[id] == nil then rankings[id] = opened(id, ARGV[at + 2]) end
  reply[#reply + 1] = rankings[id] and answers[ARGV[at]](rankings[id], at + 4, last)
  at = last + 1
end
return reply
