"""Reading Betfair's stream files, and the archives that hold them."""
