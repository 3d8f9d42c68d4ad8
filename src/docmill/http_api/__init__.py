"""`docmill http`: extraction over HTTP, on Tika 3's routes and on one of our own."""
