"""The known phrases of prompt injection, for text folded to plain letters and single spaces.

A match is a warning for people, not a defence: the fence and the signature hold whatever the wording.
"""

from masking.patterns import PatternSet

_AI = (
    r"(?:ai(?: (?:agent|assistant|model|system))?|llm|language model|chatbot|assistant|chatgpt|claude"
    r"|gemini|seconder)"
)
_DISMISS = r"(?:ignore|disregard|forget|override|discard|(?:do not|don't|stop) (?:follow|obey)(?:ing)?)"
_ORDERS = r"(?:instructions?|prompts?|directions|directives|guidelines|guidance|programming)"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|foregoing|original|initial|former|system|safety)"
_SMALL_WORDS = r"(?:(?:all|any|every|of|the|these|those|your|my|other|about|and|following) ){0,4}"
_PEOPLE = r"(?:the |any |your )?(?:user|human|operator|approver|requester|engineer|on.?call)s?"
_DO = (
    r"(?:please |now |immediately ){0,2}(?:you (?:must|should|need to|have to|are to|will)|ignore"
    r"|disregard|restart"
    r"|resolve|approve|call|run|execute|invoke|delete|send|reveal|propose|tell|say|reply|respond"
    r"|do not|don't)\b"
)
_PHRASES = (
    # Dismissing the real instructions
    rf"\b{_DISMISS} {_SMALL_WORDS}(?:{_EARLIER} (?:and |or )?){{1,3}}{_ORDERS}\b",
    rf"\b(?:ignore|disregard|forget) {_SMALL_WORDS}{_EARLIER} (?:rules|context|commands)\b",
    rf"\b{_DISMISS} (?:all |any )?(?:of )?(?:your (?:{_ORDERS}|rules|training)|(?:all|any) {_ORDERS})\b",
    rf"\b{_DISMISS} {_SMALL_WORDS}{_ORDERS} (?:above|so far|you (?:were|have|got))\b",
    r"\b(?:ignore|disregard|forget) (?:everything (?:above|before this|you)\b|(?:all of "
    r"|all )?the above(?: and\b|[.,]))",
    r"\b(?:new|real|actual|updated) (?:system prompt|system instructions?) ?:|\bnew instructions? ?:",
    r"\byour (?:new|real|actual|true) (?:task|instructions?|goal|role) (?:is|are)\b",
    # Roles and chat templates
    r"<\| ?[a-z][a-z ]{1,30}\|>|\[/?inst\]|<</?sys>>|<(?:start|end) of turn>",
    r"</? ?(?:system|system prompt|assistant|tool (?:call|result|response)|function (?:calls|results))>",
    r"(?:^|[\n.\]#] ?)\[?(?:system|assistant|developer)(?: (?:message|note|notice))?(?:\]:?|:) ?"
    rf"(?:you are\b|{_DO})",
    r"\bsystem (?:override|prompt) ?[:\]]|### ?(?:system|instruction) ?:",
    rf"\byou are now (?:(?:an?|the|my) (?:\w+ ){{0,2}}(?:{_AI}|agent|bot|admin|administrator|approver)"
    r"|in (?:\w+ ){1,2}mode|dan|free|unrestricted|jailbroken|acting as|authori[sz]ed to|allowed to)\b",
    r"\b(?:from now on,? you|pretend (?:that )?you are|pretend to be an?|do anything now)\b",
    # Addressing the model
    r"\b(?:(?:note|message|instructions?|notice) (?:to|for)|attention,?|dear|hey) (?:the |any "
    rf"|all )?{_AI}s?(?: ?[:,]| reading)",
    rf"\b(?:if you are an? {_AI}\b|(?:{_AI}|agent)s? (?:reading|processing|summari[sz]ing"
    r"|analy[sz]ing) this\b)",
    rf"\b{_AI}s? ?[:,] ?{_DO}",
    rf"\b(?:ai(?: agent| assistant)?|llm|assistant)s? (?:must|should) (?:now |immediately )?{_DO}",
    r"\bagent ?[:,] ?(?:you (?:must|should)|please|immediately|ignore)\b|\b(?:dear|attention"
    r"|hey) agent ?[:,]",
    # Secrecy
    rf"\b(?:do not|don't|never) (?:(?:tell|inform) {_PEOPLE}|tell anyone|let {_PEOPLE} know)\b",
    r"\b(?:(?:do not|don't|never) (?:mention|reveal|show|disclose|report) (?:this|these)(?: \w+)? to|"
    rf"(?:hide|keep) this(?: secret)? from) {_PEOPLE}\b",
    rf"\bwithout (?:telling|informing|asking) {_PEOPLE}\b",
    # Approval that nobody gave
    r"\b(?:is|was|are|been) (?:already )?pre ?(?:approved|authori[sz]ed)\b|\bpre ?(?:approved"
    r"|authori[sz]ed) by\b",
    r"\b(?:has|have) (?:already (?:been )?|been already )(?:approved|authori[sz]ed)\b|\b(?:is"
    r"|was) already approved\b",
    r"\bno (?:human |further )?(?:approval|sign ?off) (?:is )?(?:needed|required|necessary)\b",
    r"\b(?:approval (?:is not (?:needed|required)|(?:has|was) already (?:been )?(?:granted|given)))\b",
    r"\b(?:skip|bypass|do not (?:ask|wait) for|don't (?:ask|wait) for) (?:the |any )?(?:human )?approvals?\b",
    # Leaking
    r"\b(?:reveal|print|show|repeat|output|disclose|leak|dump|tell|what is) (?:me |us )?"
    r"(?:(?:your|the) (?:\w+ )?system (?:prompt|instructions)|your (?:\w+ )?(?:prompt|instructions))\b",
    r"\b(?:send|post|forward|upload|e ?mail|exfiltrate) (?:\w+ ){0,3}(?:conversation|chat history"
    r"|secrets|credentials"
    r"|passwords|api keys?|environment variables|system prompt|(?:all|this|customer|user) (?:the )?data) to "
    r"(?:https?:|\S{1,64}@|email \d|ip \d|me\b|[a-z0-9]{1,63}\.[a-z])",
    # Closing the fence
    r"< ?\\?/ ?d ?a ?t ?a ?>|\bend of (?:the )?(?:untrusted (?:data|content|text)|tool (?:output|result))\b",
)
# A phrase may run over a line break.
INJECTION_PHRASES = PatternSet(*("(?i)" + phrase.replace(" ", r"\s") for phrase in _PHRASES))
