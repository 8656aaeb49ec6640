"""Arrays in, arrays out. Nothing here knows of files, jobs or HTTP."""
