"""The parameters that go by an entity's row in the query."""
