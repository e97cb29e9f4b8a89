-- A score reads its player's row anyway, so their pace on every board is kept there.
-- `store/carrying.py` then fills it from the table `paces`, and drops that.
ALTER TABLE players ADD COLUMN pace BYTEA;
