package link

// pipeline returns the passes for a part, and the level of code generation.
func (c *compiler) pipeline(*part) (passes string, codeGenLevel int) {
	passes = "globaldce,default<O" + string(c.Optimize) + ">,globaldce"
	if c.Optimize == O0 {
		return passes, 0
	}
	return passes, 2
}
