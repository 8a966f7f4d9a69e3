"""Words that people say to an agent whatever the subject: courtesies, instructions and plain nouns.

The notes can't tell which these are. "Thanks" is rare in notes, so by its idf it looks like a name.
"""

import re

from memoryd.text.terms import stem, terms

_ENGLISH = """
able above absolutely actually add agree ago ahead almost alone along already alright always amazing another
answer anybody anymore anyone anything anyway anywhere apply appreciate approach approve around ask away
awesome back bad based basically begin behind believe below best better big bit bottom break brief bring
broke broken build built bye call came cannot care carry case certainly change check cheers choose class
clean clear clearer close code come comment common complete confirm consider continue cool copy correct
couldn create current day decide definitely delete describe detail differ difference different doubt down
draft early easier easy edit either else end enough error even evening ever every everyone everything
exactly example excellent expect explain extra fail failure far fast faster feel few figure file finally
find fine finish first fix follow forget forgot format forward found full function further gave general
get give given go goes gone good got gotcha great guess hadn half handle happen happy hard hasn haven hear
hello help here hey hi high hmm hold hope however idea implement important improve include inside instead
interesting issue item job keep kind knew know large last late later latest lean learn least leave left
less let lgtm like likely line list little long longer look lot love low made main make many matter may
maybe mean meant method might mind minute miss mistake moment morning mostly move much must name near
need never new next nice night nobody none nope note nothing now number obviously often oh ok okay old one
oops open option otherwise output paragraph part people perfect perhaps person pick piece place plan please
pls point possible pretty previous probably problem proceed proper put question quick quite rather read
ready real really reason recent redo refactor remember remind remove rename repeat replace reply rest
result retry return revert review rewrite right run said same save saw say second see seem seen send sense
sent sentence set several ship short shorter shouldn show similar simple simpler simplify since skip slow
small smaller someone something sometimes soon sorry sort sound start step still stop stuff suggest
summarise summarize summary suppose sure take talk task tell term test text thank thing think third though
thought three thx time today together told tomorrow tonight took top totally true try turn two typo
understand understood undo unless update upon use useful usual value variable version via wait want wasn
way week well went weren whatever whether whole within without won wonder word work worse wouldn wow write
written wrong wrote yeah year yep yes yesterday yet yup
"""
EVERYDAY_ENGLISH = frozenset(_ENGLISH.split())
EVERYDAY_TERMS = frozenset(map(stem, EVERYDAY_ENGLISH))

_CHINESE = """
好的 好了 好吧 很好 不错 可以 没问题 没事 没错 没有 谢谢 多谢 感谢 辛苦 麻烦 抱歉 对不起 不好意思 你好
早上好 晚安 再见 收到 明白 知道 了解 理解 清楚 同意 确认 确定 继续 接着 开始 停止 暂停 结束 完成 搞定
等等 稍等 算了 不用 不要 不行 不对 不是 不能 不会 不了 对了 就是 还是 或者 但是 不过 而且 然后 所以
因为 如果 虽然 另外 顺便 其实 反正 总之 比如 关于 按照 一下 一点 一些 一个 一次 一遍 一样 一直 一起
一般 一定 有点 这个 那个 这些 那些 这样 那样 这么 那么 这里 那里 这边 其他 别的 所有 全部 每个 每次
几个 两个 第一 第二 下一步 下一个 上一个 上面 下面 前面 后面 里面 之前 之后 以前 以后 上次 下次 这次
刚才 刚刚 现在 目前 当前 最近 最后 最新 马上 已经 正在 今天 明天 昨天 上午 下午 晚上 时候 时间 我们
你们 他们 咱们 自己 大家 帮我 给我 帮忙 告诉 需要 应该 可能 能够 能不能 必须 希望 想要 想想 觉得 认为
感觉 好像 记得 来着 看看 看下 试试 重试 重新 再次 直接 随便 尽量 非常 特别 比较 稍微 真的 到底 简单
复杂 详细 具体 主要 重要 常见 正常 正确 同样 不同 区别 合适 适合 更好 最好 问题 错误 报错 失败 成功
通过 结果 原因 方法 方式 办法 方案 情况 内容 东西 事情 地方 部分 意思 例子 建议 想法 计划 任务 工作
功能 代码 文件 函数 变量 注释 名字 格式 测试 运行 执行 检查 查看 修改 修复 改成 更新 添加 增加 加上
删除 删掉 去掉 撤销 创建 生成 实现 处理 解决 优化 调整 整理 总结 解释 说明 介绍 分析 翻译 推荐 选择
决定 使用 支持 提交 保存 打开 关闭 关掉 出来 起来 下来 回来 回事 怎么办 干嘛 进度
"""
EVERYDAY_CHINESE = frozenset(_CHINESE.split())

# These are everyday words on their own, but each is also a part of other words (用户, 下载).
EVERYDAY_CHARACTERS = frozenset(
    "要看让给用做改加再先想能会去来到说对没不很太啥搜查跑搞帮请下上里中后但才得从向将该写好一"
)

# These are written like names, but one that a prompt and a note share is seldom the subject of both.
_WELL_KNOWN = """
ai android api bash cli cpu css csv docker excel git github html http https ios java javascript js json linux
mac macos markdown node npm pdf php python react ruby rust sql typescript ui url vue windows xml yaml
monday tuesday wednesday thursday friday saturday sunday english chinese
"""
WELL_KNOWN_NAMES = frozenset(_WELL_KNOWN.split())

_CHINESE_WORD = re.compile("|".join(sorted(EVERYDAY_CHINESE, key=lambda word: (-len(word), word))))


def everyday_terms(text: str) -> frozenset[str]:
    """Return the terms of the everyday words in `text`, which is in Simplified characters."""
    return EVERYDAY_TERMS.intersection(terms(text)).union(terms(" ".join(_CHINESE_WORD.findall(text))))
