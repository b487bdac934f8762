"""`mattazza play`"""
