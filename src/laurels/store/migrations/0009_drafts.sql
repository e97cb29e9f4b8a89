-- No table changes. From this format on, SQLite may have commits in a journal beside it, and a change that
-- locks every shard moves their heads. A version that knows neither must not open the data.
SELECT 1;
