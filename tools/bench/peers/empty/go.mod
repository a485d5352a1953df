module peer/empty

go 1.26
