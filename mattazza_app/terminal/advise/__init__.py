"""`mattazza advise`"""
