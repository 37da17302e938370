package device

const childVariable = "X"

func runChild(a, b string) {}
