"""The words that settings and addresses are made of. Text that has any other word in it may be a secret."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CREDENTIALS = _words("""
    apikey auth authentication authorization bearer cookie credential credentials hmac jwt key keys nonce otp pass
    passcode passphrase passwd password pin pwd secret secrets sig signature token
""")
"""Whatever has one of these in its name is a credential, and no setting."""

QUANTITIES = _words("""
    beam bitrate channels chunk count delay duration frames hz interval latency length level limit lookahead millis
    milliseconds ms padding penalty rate ratio s samples sec seconds secs size speed stride temperature tempo
    threshold timeout volume window
""")
"""A number whose name ends in one of these is a measure."""

CHOICES = _words("deployment glossary model preset speaker voice")
"""What is named so can move a figure, even if its value is an id that looks like a key."""

TERMS = _words("corpus glossary hot hotwords instructions keywords phrases prompt terminology terms vocabulary")
"""What is named so holds words that the system is meant to say."""

_SETTINGS = _words("""
    access account action activity adaptive after agent agreement aggressive align alignment allow alternatives and
    answer app append assistant async attention audio auto automatic balanced base batch before beta bidi big binary
    bot buffer cache call calls cancel cancellation caption captions channel chat chunks clear client clone cloning
    close closed code codec commit complete completed compression confidence config configuration confirmation
    connect connected connection content context continuous conversation corpus coverage create created custom data
    debug decoder decoding default delta demo denoise description desired detect detection detector dev device
    diarization direct disable disabled done draft dropout dynamic eager eagerness early echo emit enable enabled
    encoder encoding end endpoint endpointing engine error errors event events extra false far fast female field
    filter final finish finished first fixed flush force formal formality format forwarding frame from full gain
    gateway gender generate generation greedy handling hello high history hold host hot id ids idle in inbound
    include includes incremental informal init initial input instructions interim interpret interpretation
    interpreter interrupt interruption interrupts is item items k keep keywords kind label lag lang language languages
    large last late latest left less list listen lite live local locale location long low main male manual max maximum
    media medium message messages meta metadata method metrics min mini minimum modalities modality mode models mono
    more name near neural new next no noise none normal null num number of off offer offset ok old on only open
    options outbound output overlap parameters params partial partials path pause payload per personal phrase phrases
    ping pipeline pitch playing policy prefer prefix preview pro prod production profanity profile project prompt
    protocol punctuate punctuation quality queue quick random raw read ready real realtime recognition recording
    reduction region replace request response result results resumption return right room run sample segment
    segmentation segments semantic send sensitivity sentence sentences sequence server service services session
    sessions set settings setup short sid silence simultaneous sliding slow small socket source speech splitter src
    stability stable staging standard start started state status step stereo stop stopped strategy stream streaming
    streams style subtitles synthesis system target task temp test text tgt the time timestamps tiny to tokens top
    track tracks transcribe transcript transcription translate translated translation translations translator
    transport trigger true turbo turn type universal unspecified update updated url use user utterance v vad value
    variable version voices wait warning when with word words write
""")
_PROTOCOLS_AND_PRODUCTS = _words("""
    aac ai aiservices alaw alpha api application asr ast ava azure be deepl f flac flash gemini generative
    generativelanguage google gpt hibiki http https json le livetranslate llm mp mt mulaw multilingual ogg openai opus
    pcm qwen rtc sdp seamless st stt tcp tina tts udp ulaw vertex wav webm webrtc websocket whip whisper ws wss x
    aiplatform cloud 8000 16000 22050 24000 32000 44100 48000
""")
_LANGUAGES_AND_REGIONS = _words("""
    ar br cn cs da de el en es eu fi fr gb hans hant he hi hu it ja jp ko kr mx nl pl pt ro ru sv th tr tw uk us vi zh
    arabic chinese dutch english french german italian japanese korean portuguese russian spanish
""")
PLAIN = QUANTITIES | CHOICES | TERMS | _SETTINGS | _PROTOCOLS_AND_PRODUCTS | _LANGUAGES_AND_REGIONS
