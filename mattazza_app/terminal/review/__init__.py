"""`mattazza review`"""
