# 0 while the vacuum is still being regulated, 1 or 2 while the cup holds something, and 3 if it holds nothing.
int8 status
