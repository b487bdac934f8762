from mattazza_env.engine.tables import facts_of, tables_from

__all__ = ["facts_of", "tables_from"]
