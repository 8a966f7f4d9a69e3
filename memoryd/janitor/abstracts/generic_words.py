"""Recognize words that could occur in any note, and so name no subject."""

import re

from memoryd.text.dates import MONTHS
from memoryd.text.stopwords import ENGLISH
from memoryd.text.terms import WORD, fold, is_cjk, stem

# Words that headings use for the kind of a section, not for its subject.
_HEADING_WORDS = """
action activity afternoon agenda appendix background blocker cause change changelog completed conclusion
consequence content context daily day decision description detail element entry error evening event example
faq finding fix follow followup goal highlight idea index information insight introduction issue item
journal key learned learning lesson limitation log meeting memory misc miscellaneous morning next night
note open outcome overview parameter pending plan prerequisite problem progress question readme recap
reference reflection related report request requirement resource response result review root see session
solution state status step summary syntax task thought today todo tomorrow topic type untitled update
argument heartbeat check encountered
achievement approach assessment baseline build checklist conclusion enhancement final focus future impact
implementation improvement medium notable observation part phase potential priority rationale research round
api json project system verified warn warning stat statistic takeaway target term test verification
usage value week weekly work yesterday monday tuesday wednesday thursday friday saturday sunday utc pm
"""
# Everyday words that can stand after "the" or "my".
_EVERYDAY_WORDS = """
able amazing anything awesome back bad beautiful best better big bit case chance cool couple current
default difference different end enjoy everything experience fact favorite feel feeling few first
following fun get give glad go going good great group guy happy hard help hey huge image important keep
kind know last let life list little long look lot love main make many maybe mean moment month much name
need new nice nothing number oh ok old one own part people perfect person photo pic picture place point
pretty real really reason right same second sense set share shot side similar small someone something
sort sound special specified start stuff super sure take tell thank thing think time ton top try two
use using want way well whole world wow third fourth safe process break
already also always done must never pass fail still via vs
year yeah yes true false null none http https www com md html
"""
# No word here may be a sequence of other words here. If one were, `_CHINESE_RUN` could match a long
# heading in very many ways, and would try them all.
_CHINESE_WORDS = """
遇到 心跳 检查 年度 月度 季度 本月 今年 有关 整理 报告 快乐 安全 学到 发现
今日 今天 昨天 昨日 明日 明天 本周 下周 上周 上午 中午 下午 晚上 晚间 早上 凌晨 每日 日常 工作 日志 日报
周报 日记 笔记 记录 总结 小结 摘要 概述 简介 概览 介绍 背景 目标 目的 计划 任务 待办 事项 完成 进展 进度
状态 问题 原因 根因 修复 解决 方案 结论 结果 决策 决定 后果 影响 备注 其他 其它 杂项 参考 相关 链接 附录
目录 示例 说明 步骤 下一步 后续 继续 遗留 经验 教训 反思 思考 心得 复盘 回顾 要点 重点 主要 重要 关键
内容 详情 更新 会议 纪要 会话 记忆 事件 注意 使用 方法 语法 参数 限制 优化 入库 另请参阅 参阅 时间 时候
情况 事情 东西 地方 方面 方式 部分 过程 感觉 感谢 大家 个人 基本 核心 整体 具体 建议 信息 消息 短信 日程
通话 照片 推送 提醒 通知 安排 活动 分钟 小时 有点 效果 意见 想法 收获 机会 能力 基础 功能 用户 先生 女士
老师 您好 辛苦 文档 本文 操作 类型 名称 周一 周二 周三
短期 中期 长期 未来 当前 最终 全部 通过 改动 变更 修改 新增 实现 分析 验证 测试 统计 成果 阶段 方向 层面
对话 文件 清单 资源 优先级 确认 成功 失败 周 个 次 轮
周四 周五 周六 周日 周末 星期 年 月 日 时 分 点 与 和 及 的 待 已 第
"""
_SHORT_MONTHS = [month[:3] for month in MONTHS]
_ENGLISH_WORDS = [*_HEADING_WORDS.split(), *_EVERYDAY_WORDS.split(), *ENGLISH, *MONTHS, *_SHORT_MONTHS]
_STEMS = frozenset(map(stem, _ENGLISH_WORDS))
_CHINESE_RUN = re.compile(
    "(?:" + "|".join(sorted(_CHINESE_WORDS.split(), key=len, reverse=True)) + "|[一二三四五六七八九十])++"
)


def is_generic_word(word: str) -> bool:
    """Whether a word consists only of listed words, numbers and single letters."""
    if is_cjk(word):
        return _CHINESE_RUN.fullmatch(word) is not None
    parts = re.split(r"[-_]+", fold(word))
    return all(len(part) < 2 or part[0].isdigit() or stem(part) in _STEMS for part in parts)


def is_generic(text: str) -> bool:
    """Whether every word is generic, as in "Notes", "今日工作", "13:36" and "Summary of the day"."""
    return all(map(is_generic_word, WORD.findall(text)))
