"""Flags of Bazel's command line."""

SettingInfo = provider("A flag's value.", fields = ["value"])

def _setting(ctx):
    return [SettingInfo(value = ctx.build_setting_value)]

string_setting = rule(_setting, build_setting = config.string(flag = True))
list_setting = rule(_setting, build_setting = config.string_list(flag = True))
